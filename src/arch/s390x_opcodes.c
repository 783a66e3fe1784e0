#include "arch/s390x_opcodes.h"

#include <stdlib.h>

/* In order. */
static const struct s390x_opcode opcodes[] = {
	{ 0x0e00, RR, OPERATION_OTHER, 8, 8, CC | PAIRS },       /* mvcl */
	{ 0x0f00, RR, OPERATION_OTHER, 8, 8, CC | PAIRS },       /* clcl */
	{ 0x1000, RR, OPERATION_OTHER, 4, 4, CC },               /* lpr */
	{ 0x1100, RR, OPERATION_OTHER, 4, 4, CC },               /* lnr */
	{ 0x1200, RR, OPERATION_MOVE, 4, 4, TESTS },             /* ltr */
	{ 0x1300, RR, OPERATION_SUBTRACT, 4, 4, CC | NEGATES },  /* lcr */
	{ 0x1400, RR, OPERATION_AND, 4, 4, CC },                 /* nr */
	{ 0x1500, RR, OPERATION_COMPARE, 4, 4, LOGICAL },        /* clr */
	{ 0x1600, RR, OPERATION_OR, 4, 4, CC },                  /* or */
	{ 0x1700, RR, OPERATION_XOR, 4, 4, CC },                 /* xr */
	{ 0x1800, RR, OPERATION_MOVE, 4, 4 },                    /* lr */
	{ 0x1900, RR, OPERATION_COMPARE, 4, 4 },                 /* cr */
	{ 0x1a00, RR, OPERATION_ADD, 4, 4, CC },                 /* ar */
	{ 0x1b00, RR, OPERATION_SUBTRACT, 4, 4, CC },            /* sr */
	{ 0x1e00, RR, OPERATION_ADD, 4, 4, CC },                 /* alr */
	{ 0x1f00, RR, OPERATION_SUBTRACT, 4, 4, CC },            /* slr */
	{ 0x2800, RR, OPERATION_OTHER, 0, 0 },                   /* ldr */
	{ 0x3800, RR, OPERATION_OTHER, 0, 0 },                   /* ler */
	{ 0x4000, RX, OPERATION_MOVE, 2, 2, STORES },            /* sth */
	{ 0x4100, RX, OPERATION_ADD, 8, 0, ADDRESS },            /* la */
	{ 0x4200, RX, OPERATION_MOVE, 1, 1, STORES },            /* stc */
	{ 0x4300, RX, OPERATION_MOVE, 1, 1 },                    /* ic */
	{ 0x4400, RX, OPERATION_OTHER, 0, 0, CC },               /* ex */
	{ 0x4800, RX, OPERATION_EXTEND, 4, 2 },                  /* lh */
	{ 0x4900, RX, OPERATION_COMPARE, 4, 2 },                 /* ch */
	{ 0x4a00, RX, OPERATION_OTHER, 4, 2, CC },               /* ah */
	{ 0x5000, RX, OPERATION_MOVE, 4, 4, STORES },            /* st */
	{ 0x5400, RX, OPERATION_AND, 4, 4, CC },                 /* n */
	{ 0x5500, RX, OPERATION_COMPARE, 4, 4, LOGICAL },        /* cl */
	{ 0x5600, RX, OPERATION_OR, 4, 4, CC },                  /* o */
	{ 0x5700, RX, OPERATION_XOR, 4, 4, CC },                 /* x */
	{ 0x5800, RX, OPERATION_MOVE, 4, 4 },                    /* l */
	{ 0x5900, RX, OPERATION_COMPARE, 4, 4 },                 /* c */
	{ 0x5a00, RX, OPERATION_ADD, 4, 4, CC },                 /* a */
	{ 0x5b00, RX, OPERATION_SUBTRACT, 4, 4, CC },            /* s */
	{ 0x5e00, RX, OPERATION_ADD, 4, 4, CC },                 /* al */
	{ 0x5f00, RX, OPERATION_SUBTRACT, 4, 4, CC },            /* sl */
	{ 0x6000, RX, OPERATION_OTHER, 0, 8, STORES },           /* std */
	{ 0x6800, RX, OPERATION_OTHER, 0, 8 },                   /* ld */
	{ 0x7000, RX, OPERATION_OTHER, 0, 4, STORES },           /* ste */
	{ 0x7100, RX, OPERATION_MULTIPLY, 4, 4 },                /* ms */
	{ 0x7800, RX, OPERATION_OTHER, 0, 4 },                   /* le */
	{ 0x8800, RS, OPERATION_SHIFT_RIGHT, 4, 0 },             /* srl */
	{ 0x8900, RS, OPERATION_SHIFT_LEFT, 4, 0 },              /* sll */
	{ 0x8a00, RS, OPERATION_SHIFT_SIGNED, 4, 0, CC },        /* sra */
	{ 0x9000, MULTIPLE, OPERATION_OTHER, 4, 0, STORES },     /* stm */
	{ 0x9100, SI, OPERATION_TEST, 1, 1, LOGICAL },           /* tm */
	{ 0x9200, SI, OPERATION_MOVE, 1, 1 },                    /* mvi */
	{ 0x9400, SI, OPERATION_AND, 1, 1, CC },                 /* ni */
	{ 0x9500, SI, OPERATION_COMPARE, 1, 1, LOGICAL },        /* cli */
	{ 0x9600, SI, OPERATION_OR, 1, 1, CC },                  /* oi */
	{ 0x9700, SI, OPERATION_XOR, 1, 1, CC },                 /* xi */
	{ 0x9800, MULTIPLE, OPERATION_OTHER, 4, 0 },             /* lm */
	{ 0xa500, RI, OPERATION_OTHER, 8, 2 },                   /* iihh */
	{ 0xa501, RI, OPERATION_OTHER, 8, 2 },                   /* iihl */
	{ 0xa502, RI, OPERATION_OTHER, 4, 2 },                   /* iilh */
	{ 0xa503, RI, OPERATION_MOVE, 2, 2 },                    /* iill */
	{ 0xa504, RI, OPERATION_OTHER, 8, 2, CC },               /* nihh */
	{ 0xa505, RI, OPERATION_OTHER, 8, 2, CC },               /* nihl */
	{ 0xa506, RI, OPERATION_OTHER, 4, 2, CC },               /* nilh */
	{ 0xa507, RI, OPERATION_AND, 2, 2, CC },                 /* nill */
	{ 0xa508, RI, OPERATION_OTHER, 8, 2, CC },               /* oihh */
	{ 0xa509, RI, OPERATION_OTHER, 8, 2, CC },               /* oihl */
	{ 0xa50a, RI, OPERATION_OTHER, 4, 2, CC },               /* oilh */
	{ 0xa50b, RI, OPERATION_OR, 2, 2, CC },                  /* oill */
	{ 0xa50c, RI_PART, OPERATION_MOVE, 8, 6 },               /* llihh */
	{ 0xa50d, RI_PART, OPERATION_MOVE, 8, 4 },               /* llihl */
	{ 0xa50e, RI_PART, OPERATION_MOVE, 8, 2 },               /* llilh */
	{ 0xa50f, RI_PART, OPERATION_MOVE, 8, 0 },               /* llill */
	{ 0xa700, RI_PART, OPERATION_TEST, 4, 2, LOGICAL },      /* tmlh */
	{ 0xa701, RI_PART, OPERATION_TEST, 4, 0, LOGICAL },      /* tmll */
	{ 0xa702, RI_PART, OPERATION_TEST, 8, 6, LOGICAL },      /* tmhh */
	{ 0xa703, RI_PART, OPERATION_TEST, 8, 4, LOGICAL },      /* tmhl */
	{ 0xa708, RI, OPERATION_MOVE, 4, 2 },                    /* lhi */
	{ 0xa709, RI, OPERATION_MOVE, 8, 2 },                    /* lghi */
	{ 0xa70a, RI, OPERATION_ADD, 4, 2, CC },                 /* ahi */
	{ 0xa70b, RI, OPERATION_ADD, 8, 2, CC },                 /* aghi */
	{ 0xa70c, RI, OPERATION_MULTIPLY, 4, 2 },                /* mhi */
	{ 0xa70d, RI, OPERATION_MULTIPLY, 8, 2 },                /* mghi */
	{ 0xa70e, RI, OPERATION_COMPARE, 4, 2 },                 /* chi */
	{ 0xa70f, RI, OPERATION_COMPARE, 8, 2 },                 /* cghi */
	{ 0xa800, RR, OPERATION_OTHER, 8, 8, CC | PAIRS },       /* mvcle */
	{ 0xa900, RR, OPERATION_OTHER, 8, 8, CC | PAIRS },       /* clcle */
	{ 0xb222, RRE, OPERATION_OTHER, 4, 0 },                  /* ipm */
	{ 0xb241, RRE, OPERATION_OTHER, 8, 8, CC | PAIRS },      /* cksm */
	{ 0xb24f, RRE, OPERATION_OTHER, 4, 0 },                  /* ear */
	{ 0xb252, RRE, OPERATION_MULTIPLY, 4, 4 },               /* msr */
	{ 0xb255, RRE, OPERATION_OTHER, 8, 8, CC | PAIRS },      /* mvst */
	{ 0xb25d, RRE, OPERATION_OTHER, 8, 8, CC | PAIRS },      /* clst */
	{ 0xb25e, RRE, OPERATION_OTHER, 8, 8, CC | PAIRS },      /* srst */
	{ 0xb2ec, RRE, OPERATION_OTHER, 4, 0 },                  /* etnd */
	{ 0xb38c, RRE, OPERATION_OTHER, 4, 0 },                  /* efpc */
	{ 0xb398, RRE, OPERATION_OTHER, 4, 0, CC },              /* cfebr */
	{ 0xb399, RRE, OPERATION_OTHER, 4, 0, CC },              /* cfdbr */
	{ 0xb39a, RRE, OPERATION_OTHER, 4, 0, CC },              /* cfxbr */
	{ 0xb39c, RRE, OPERATION_OTHER, 4, 0, CC },              /* clfebr */
	{ 0xb39d, RRE, OPERATION_OTHER, 4, 0, CC },              /* clfdbr */
	{ 0xb39e, RRE, OPERATION_OTHER, 4, 0, CC },              /* clfxbr */
	{ 0xb3a8, RRE, OPERATION_OTHER, 8, 0, CC },              /* cgebr */
	{ 0xb3a9, RRE, OPERATION_OTHER, 8, 0, CC },              /* cgdbr */
	{ 0xb3aa, RRE, OPERATION_OTHER, 8, 0, CC },              /* cgxbr */
	{ 0xb3ac, RRE, OPERATION_OTHER, 8, 0, CC },              /* clgebr */
	{ 0xb3ad, RRE, OPERATION_OTHER, 8, 0, CC },              /* clgdbr */
	{ 0xb3ae, RRE, OPERATION_OTHER, 8, 0, CC },              /* clgxbr */
	{ 0xb3c1, RRE, OPERATION_OTHER, 0, 8 },                  /* ldgr */
	{ 0xb3cd, RRE, OPERATION_OTHER, 8, 0 },                  /* lgdr */
	{ 0xb900, RRE, OPERATION_OTHER, 8, 8, CC },              /* lpgr */
	{ 0xb901, RRE, OPERATION_OTHER, 8, 8, CC },              /* lngr */
	{ 0xb902, RRE, OPERATION_MOVE, 8, 8, TESTS },            /* ltgr */
	{ 0xb903, RRE, OPERATION_SUBTRACT, 8, 8, CC | NEGATES }, /* lcgr */
	{ 0xb904, RRE, OPERATION_MOVE, 8, 8 },                   /* lgr */
	{ 0xb906, RRE, OPERATION_EXTEND, 8, 1 },                 /* lgbr */
	{ 0xb907, RRE, OPERATION_EXTEND, 8, 2 },                 /* lghr */
	{ 0xb908, RRE, OPERATION_ADD, 8, 8, CC },                /* agr */
	{ 0xb909, RRE, OPERATION_SUBTRACT, 8, 8, CC },           /* sgr */
	{ 0xb90a, RRE, OPERATION_ADD, 8, 8, CC },                /* algr */
	{ 0xb90b, RRE, OPERATION_SUBTRACT, 8, 8, CC },           /* slgr */
	{ 0xb90c, RRE, OPERATION_MULTIPLY, 8, 8 },               /* msgr */
	{ 0xb90f, RRE, OPERATION_OTHER, 8, 8 },                  /* lrvgr */
	{ 0xb912, RRE, OPERATION_EXTEND, 8, 4, TESTS },          /* ltgfr */
	{ 0xb913, RRE, OPERATION_OTHER, 8, 4, CC },              /* lcgfr */
	{ 0xb914, RRE, OPERATION_EXTEND, 8, 4 },                 /* lgfr */
	{ 0xb916, RRE, OPERATION_MOVE, 8, 4 },                   /* llgfr */
	{ 0xb917, RRE, OPERATION_OTHER, 8, 4 },                  /* llgtr */
	{ 0xb918, RRE, OPERATION_OTHER, 8, 4, CC },              /* agfr */
	{ 0xb919, RRE, OPERATION_OTHER, 8, 4, CC },              /* sgfr */
	{ 0xb91a, RRE, OPERATION_ADD, 8, 4, CC },                /* algfr */
	{ 0xb91b, RRE, OPERATION_SUBTRACT, 8, 4, CC },           /* slgfr */
	{ 0xb91c, RRE, OPERATION_OTHER, 8, 4 },                  /* msgfr */
	{ 0xb91f, RRE, OPERATION_OTHER, 4, 4 },                  /* lrvr */
	{ 0xb920, RRE, OPERATION_COMPARE, 8, 8 },                /* cgr */
	{ 0xb921, RRE, OPERATION_COMPARE, 8, 8, LOGICAL },       /* clgr */
	{ 0xb926, RRE, OPERATION_EXTEND, 4, 1 },                 /* lbr */
	{ 0xb927, RRE, OPERATION_EXTEND, 4, 2 },                 /* lhr */
	{ 0xb930, RRE, OPERATION_COMPARE, 8, 4 },                /* cgfr */
	{ 0xb931, RRE, OPERATION_COMPARE, 8, 4, LOGICAL },       /* clgfr */
	{ 0xb960, RRE, OPERATION_OTHER, 0, 0 },                  /* cgrt */
	{ 0xb961, RRE, OPERATION_OTHER, 0, 0 },                  /* clgrt */
	{ 0xb972, RRE, OPERATION_OTHER, 0, 0 },                  /* crt */
	{ 0xb973, RRE, OPERATION_OTHER, 0, 0 },                  /* clrt */
	{ 0xb980, RRE, OPERATION_AND, 8, 8, CC },                /* ngr */
	{ 0xb981, RRE, OPERATION_OR, 8, 8, CC },                 /* ogr */
	{ 0xb982, RRE, OPERATION_XOR, 8, 8, CC },                /* xgr */
	{ 0xb984, RRE, OPERATION_MOVE, 8, 1 },                   /* llgcr */
	{ 0xb985, RRE, OPERATION_MOVE, 8, 2 },                   /* llghr */
	{ 0xb988, RRE, OPERATION_OTHER, 8, 8, CC },              /* alcgr */
	{ 0xb989, RRE, OPERATION_OTHER, 8, 8, CC },              /* slbgr */
	{ 0xb994, RRE, OPERATION_MOVE, 4, 1 },                   /* llcr */
	{ 0xb995, RRE, OPERATION_MOVE, 4, 2 },                   /* llhr */
	{ 0xb998, RRE, OPERATION_OTHER, 4, 4, CC },              /* alcr */
	{ 0xb999, RRE, OPERATION_OTHER, 4, 4, CC },              /* slbr */
	{ 0xb9e1, RRE, OPERATION_OTHER, 8, 8, CC },              /* popcnt */
	{ 0xb9e2, RRE, OPERATION_SELECT, 8, 8 },                 /* locgr */
	{ 0xb9e3, RRF, OPERATION_SELECT, 8, 8 },                 /* selgr */
	{ 0xb9e4, RRF, OPERATION_AND, 8, 8, CC },                /* ngrk */
	{ 0xb9e6, RRF, OPERATION_OR, 8, 8, CC },                 /* ogrk */
	{ 0xb9e7, RRF, OPERATION_XOR, 8, 8, CC },                /* xgrk */
	{ 0xb9e8, RRF, OPERATION_ADD, 8, 8, CC },                /* agrk */
	{ 0xb9e9, RRF, OPERATION_SUBTRACT, 8, 8, CC },           /* sgrk */
	{ 0xb9ea, RRF, OPERATION_ADD, 8, 8, CC },                /* algrk */
	{ 0xb9eb, RRF, OPERATION_SUBTRACT, 8, 8, CC },           /* slgrk */
	{ 0xb9ed, RRF, OPERATION_MULTIPLY, 8, 8, CC },           /* msgrkc */
	{ 0xb9f0, RRF, OPERATION_SELECT, 4, 4 },                 /* selr */
	{ 0xb9f2, RRE, OPERATION_SELECT, 4, 4 },                 /* locr */
	{ 0xb9f4, RRF, OPERATION_AND, 4, 4, CC },                /* nrk */
	{ 0xb9f6, RRF, OPERATION_OR, 4, 4, CC },                 /* ork */
	{ 0xb9f7, RRF, OPERATION_XOR, 4, 4, CC },                /* xrk */
	{ 0xb9f8, RRF, OPERATION_ADD, 4, 4, CC },                /* ark */
	{ 0xb9f9, RRF, OPERATION_SUBTRACT, 4, 4, CC },           /* srk */
	{ 0xb9fa, RRF, OPERATION_ADD, 4, 4, CC },                /* alrk */
	{ 0xb9fb, RRF, OPERATION_SUBTRACT, 4, 4, CC },           /* slrk */
	{ 0xb9fd, RRF, OPERATION_MULTIPLY, 4, 4, CC },           /* msrkc */
	{ 0xba00, RR, OPERATION_OTHER, 4, 0, CC },               /* cs */
	{ 0xbd00, RR, OPERATION_OTHER, 0, 0, CC },               /* clm */
	{ 0xbe00, RR, OPERATION_OTHER, 0, 0 },                   /* stcm */
	{ 0xbf00, RR, OPERATION_OTHER, 4, 0, CC },               /* icm */
	{ 0xc000, RELATIVE, OPERATION_OTHER, 8, 0 },             /* larl */
	{ 0xc001, RI, OPERATION_MOVE, 8, 4 },                    /* lgfi */
	{ 0xc006, RI, OPERATION_OTHER, 8, 4, CC },               /* xihf */
	{ 0xc007, RI, OPERATION_XOR, 4, 4, CC },                 /* xilf */
	{ 0xc008, RI, OPERATION_OTHER, 8, 4 },                   /* iihf */
	{ 0xc009, RI, OPERATION_MOVE, 4, 4 },                    /* iilf */
	{ 0xc00a, RI, OPERATION_OTHER, 8, 4, CC },               /* nihf */
	{ 0xc00b, RI, OPERATION_AND, 4, 4, CC },                 /* nilf */
	{ 0xc00c, RI, OPERATION_OTHER, 8, 4, CC },               /* oihf */
	{ 0xc00d, RI, OPERATION_OR, 4, 4, CC },                  /* oilf */
	{ 0xc00e, RI_PART, OPERATION_MOVE, 8, 4 },               /* llihf */
	{ 0xc00f, RI_PART, OPERATION_MOVE, 8, 0 },               /* llilf */
	{ 0xc200, RI, OPERATION_MULTIPLY, 8, 4 },                /* msgfi */
	{ 0xc201, RI, OPERATION_MULTIPLY, 4, 4 },                /* msfi */
	{ 0xc204, RI_PART, OPERATION_SUBTRACT, 8, 0, CC },       /* slgfi */
	{ 0xc205, RI_PART, OPERATION_SUBTRACT, 4, 0, CC },       /* slfi */
	{ 0xc208, RI, OPERATION_ADD, 8, 4, CC },                 /* agfi */
	{ 0xc209, RI, OPERATION_ADD, 4, 4, CC },                 /* afi */
	{ 0xc20a, RI_PART, OPERATION_ADD, 8, 0, CC },            /* algfi */
	{ 0xc20b, RI_PART, OPERATION_ADD, 4, 0, CC },            /* alfi */
	{ 0xc20c, RI, OPERATION_COMPARE, 8, 4 },                 /* cgfi */
	{ 0xc20d, RI, OPERATION_COMPARE, 4, 4 },                 /* cfi */
	{ 0xc20e, RI_PART, OPERATION_COMPARE, 8, 0, LOGICAL },   /* clgfi */
	{ 0xc20f, RI_PART, OPERATION_COMPARE, 4, 0, LOGICAL },   /* clfi */
	{ 0xc402, RELATIVE, OPERATION_MOVE, 4, 2 },              /* llhrl */
	{ 0xc404, RELATIVE, OPERATION_EXTEND, 8, 2 },            /* lghrl */
	{ 0xc405, RELATIVE, OPERATION_EXTEND, 4, 2 },            /* lhrl */
	{ 0xc406, RELATIVE, OPERATION_MOVE, 8, 2 },              /* llghrl */
	{ 0xc407, RELATIVE, OPERATION_MOVE, 2, 2, STORES },      /* sthrl */
	{ 0xc408, RELATIVE, OPERATION_MOVE, 8, 8 },              /* lgrl */
	{ 0xc40b, RELATIVE, OPERATION_MOVE, 8, 8, STORES },      /* stgrl */
	{ 0xc40c, RELATIVE, OPERATION_EXTEND, 8, 4 },            /* lgfrl */
	{ 0xc40d, RELATIVE, OPERATION_MOVE, 4, 4 },              /* lrl */
	{ 0xc40e, RELATIVE, OPERATION_MOVE, 8, 4 },              /* llgfrl */
	{ 0xc40f, RELATIVE, OPERATION_MOVE, 4, 4, STORES },      /* strl */
	{ 0xc600, RELATIVE, OPERATION_OTHER, 0, 0, CC },         /* exrl */
	{ 0xc602, RELATIVE, OPERATION_OTHER, 0, 0 },             /* pfdrl */
	{ 0xc608, RELATIVE, OPERATION_COMPARE, 8, 8 },           /* cgrl */
	{ 0xc60a, RELATIVE, OPERATION_COMPARE, 8, 8, LOGICAL },  /* clgrl */
	{ 0xc60d, RELATIVE, OPERATION_COMPARE, 4, 4 },           /* crl */
	{ 0xc60f, RELATIVE, OPERATION_COMPARE, 4, 4, LOGICAL },  /* clrl */
	{ 0xd200, SS, OPERATION_MOVE, 0, 0 },                    /* mvc */
	{ 0xd400, SS, OPERATION_AND, 0, 0, CC },                 /* nc */
	{ 0xd500, SS, OPERATION_COMPARE, 0, 0, LOGICAL },        /* clc */
	{ 0xd600, SS, OPERATION_OR, 0, 0, CC },                  /* oc */
	{ 0xd700, SS, OPERATION_XOR, 0, 0, CC },                 /* xc */
	{ 0xe302, RX, OPERATION_MOVE, 8, 8, TESTS },             /* ltg */
	{ 0xe304, RX, OPERATION_MOVE, 8, 8 },                    /* lg */
	{ 0xe308, RX, OPERATION_ADD, 8, 8, CC },                 /* ag */
	{ 0xe309, RX, OPERATION_SUBTRACT, 8, 8, CC },            /* sg */
	{ 0xe30a, RX, OPERATION_ADD, 8, 8, CC },                 /* alg */
	{ 0xe30b, RX, OPERATION_SUBTRACT, 8, 8, CC },            /* slg */
	{ 0xe30c, RX, OPERATION_MULTIPLY, 8, 8 },                /* msg */
	{ 0xe30f, RX, OPERATION_OTHER, 8, 8 },                   /* lrvg */
	{ 0xe312, RX, OPERATION_MOVE, 4, 4, TESTS },             /* lt */
	{ 0xe314, RX, OPERATION_EXTEND, 8, 4 },                  /* lgf */
	{ 0xe315, RX, OPERATION_EXTEND, 8, 2 },                  /* lgh */
	{ 0xe316, RX, OPERATION_MOVE, 8, 4 },                    /* llgf */
	{ 0xe317, RX, OPERATION_OTHER, 8, 4 },                   /* llgt */
	{ 0xe318, RX, OPERATION_OTHER, 8, 4, CC },               /* agf */
	{ 0xe31a, RX, OPERATION_ADD, 8, 4, CC },                 /* algf */
	{ 0xe31e, RX, OPERATION_OTHER, 4, 4 },                   /* lrv */
	{ 0xe31f, RX, OPERATION_OTHER, 2, 2 },                   /* lrvh */
	{ 0xe320, RX, OPERATION_COMPARE, 8, 8 },                 /* cg */
	{ 0xe321, RX, OPERATION_COMPARE, 8, 8, LOGICAL },        /* clg */
	{ 0xe324, RX, OPERATION_MOVE, 8, 8, STORES },            /* stg */
	{ 0xe32f, RX, OPERATION_OTHER, 8, 8, STORES },           /* strvg */
	{ 0xe330, RX, OPERATION_COMPARE, 8, 4 },                 /* cgf */
	{ 0xe331, RX, OPERATION_COMPARE, 8, 4, LOGICAL },        /* clgf */
	{ 0xe332, RX, OPERATION_EXTEND, 8, 4, TESTS },           /* ltgf */
	{ 0xe334, RX, OPERATION_COMPARE, 8, 2 },                 /* cgh */
	{ 0xe336, RX, OPERATION_OTHER, 0, 0 },                   /* pfd */
	{ 0xe33e, RX, OPERATION_OTHER, 4, 4, STORES },           /* strv */
	{ 0xe33f, RX, OPERATION_OTHER, 2, 2, STORES },           /* strvh */
	{ 0xe350, RX, OPERATION_MOVE, 4, 4, STORES },            /* sty */
	{ 0xe354, RX, OPERATION_AND, 4, 4, CC },                 /* ny */
	{ 0xe355, RX, OPERATION_COMPARE, 4, 4, LOGICAL },        /* cly */
	{ 0xe356, RX, OPERATION_OR, 4, 4, CC },                  /* oy */
	{ 0xe357, RX, OPERATION_XOR, 4, 4, CC },                 /* xy */
	{ 0xe358, RX, OPERATION_MOVE, 4, 4 },                    /* ly */
	{ 0xe359, RX, OPERATION_COMPARE, 4, 4 },                 /* cy */
	{ 0xe35a, RX, OPERATION_ADD, 4, 4, CC },                 /* ay */
	{ 0xe35b, RX, OPERATION_SUBTRACT, 4, 4, CC },            /* sy */
	{ 0xe370, RX, OPERATION_MOVE, 2, 2, STORES },            /* sthy */
	{ 0xe371, RX, OPERATION_ADD, 8, 0, ADDRESS },            /* lay */
	{ 0xe372, RX, OPERATION_MOVE, 1, 1, STORES },            /* stcy */
	{ 0xe373, RX, OPERATION_MOVE, 1, 1 },                    /* icy */
	{ 0xe376, RX, OPERATION_EXTEND, 4, 1 },                  /* lb */
	{ 0xe377, RX, OPERATION_EXTEND, 8, 1 },                  /* lgb */
	{ 0xe378, RX, OPERATION_EXTEND, 4, 2 },                  /* lhy */
	{ 0xe379, RX, OPERATION_COMPARE, 4, 2 },                 /* chy */
	{ 0xe380, RX, OPERATION_AND, 8, 8, CC },                 /* ng */
	{ 0xe381, RX, OPERATION_OR, 8, 8, CC },                  /* og */
	{ 0xe382, RX, OPERATION_XOR, 8, 8, CC },                 /* xg */
	{ 0xe390, RX, OPERATION_MOVE, 8, 1 },                    /* llgc */
	{ 0xe391, RX, OPERATION_MOVE, 8, 2 },                    /* llgh */
	{ 0xe394, RX, OPERATION_MOVE, 4, 1 },                    /* llc */
	{ 0xe395, RX, OPERATION_MOVE, 4, 2 },                    /* llh */
	{ 0xe544, SIL, OPERATION_MOVE, 2, 2 },                   /* mvhhi */
	{ 0xe548, SIL, OPERATION_MOVE, 8, 2 },                   /* mvghi */
	{ 0xe54c, SIL, OPERATION_MOVE, 4, 2 },                   /* mvhi */
	{ 0xe554, SIL, OPERATION_COMPARE, 2, 2 },                /* chhsi */
	{ 0xe555, SIL, OPERATION_COMPARE, 2, 2, LOGICAL },       /* clhhsi */
	{ 0xe558, SIL, OPERATION_COMPARE, 8, 2 },                /* cghsi */
	{ 0xe559, SIL, OPERATION_COMPARE, 8, 2, LOGICAL },       /* clghsi */
	{ 0xe55c, SIL, OPERATION_COMPARE, 4, 2 },                /* chsi */
	{ 0xe55d, SIL, OPERATION_COMPARE, 4, 2, LOGICAL },       /* clfhsi */
	{ 0xe706, RR, OPERATION_OTHER, 0, 0 },                   /* vl */
	{ 0xe70e, RR, OPERATION_OTHER, 0, 0 },                   /* vst */
	{ 0xe721, RR, OPERATION_OTHER, 8, 0 },                   /* vlgv */
	{ 0xe727, RR, OPERATION_OTHER, 4, 0, CC },               /* lcbb */
	{ 0xeb04, MULTIPLE, OPERATION_OTHER, 8, 0 },             /* lmg */
	{ 0xeb0a, RS, OPERATION_SHIFT_SIGNED, 8, 0, CC },        /* srag */
	{ 0xeb0c, RS, OPERATION_SHIFT_RIGHT, 8, 0 },             /* srlg */
	{ 0xeb0d, RS, OPERATION_SHIFT_LEFT, 8, 0 },              /* sllg */
	{ 0xeb1c, RS, OPERATION_OTHER, 8, 0 },                   /* rllg */
	{ 0xeb1d, RS, OPERATION_OTHER, 4, 0 },                   /* rll */
	{ 0xeb24, MULTIPLE, OPERATION_OTHER, 8, 0, STORES },     /* stmg */
	{ 0xeb25, RR, OPERATION_OTHER, 0, 0 },                   /* stctg */
	{ 0xeb2f, RR, OPERATION_OTHER, 0, 0 },                   /* lctlg */
	{ 0xeb30, RR, OPERATION_OTHER, 8, 0, CC },               /* csg */
	{ 0xeb51, SI, OPERATION_TEST, 1, 1, LOGICAL },           /* tmy */
	{ 0xeb52, SI, OPERATION_MOVE, 1, 1 },                    /* mviy */
	{ 0xeb54, SI, OPERATION_AND, 1, 1, CC },                 /* niy */
	{ 0xeb55, SI, OPERATION_COMPARE, 1, 1, LOGICAL },        /* cliy */
	{ 0xeb56, SI, OPERATION_OR, 1, 1, CC },                  /* oiy */
	{ 0xeb57, SI, OPERATION_XOR, 1, 1, CC },                 /* xiy */
	{ 0xeb6a, SI, OPERATION_ADD, 4, 1, CC },                 /* asi */
	{ 0xeb6e, SI, OPERATION_ADD, 4, 1, CC },                 /* alsi */
	{ 0xeb7a, SI, OPERATION_ADD, 8, 1, CC },                 /* agsi */
	{ 0xeb7e, SI, OPERATION_ADD, 8, 1, CC },                 /* algsi */
	{ 0xeb90, MULTIPLE, OPERATION_OTHER, 4, 0, STORES },     /* stmy */
	{ 0xeb98, MULTIPLE, OPERATION_OTHER, 4, 0 },             /* lmy */
	{ 0xebdc, RS, OPERATION_SHIFT_SIGNED, 4, 0, CC },        /* srak */
	{ 0xebde, RS, OPERATION_SHIFT_RIGHT, 4, 0 },             /* srlk */
	{ 0xebdf, RS, OPERATION_SHIFT_LEFT, 4, 0 },              /* sllk */
	{ 0xebe2, RSY, OPERATION_SELECT, 8, 8 },                 /* locg */
	{ 0xebe3, RSY, OPERATION_SELECT, 8, 8, STORES },         /* stocg */
	{ 0xebf2, RSY, OPERATION_SELECT, 4, 4 },                 /* loc */
	{ 0xebf3, RSY, OPERATION_SELECT, 4, 4, STORES },         /* stoc */
	{ 0xec42, RI, OPERATION_SELECT, 4, 2 },                  /* lochi */
	{ 0xec46, RI, OPERATION_SELECT, 8, 2 },                  /* locghi */
	{ 0xec54, RR, OPERATION_OTHER, 8, 8, CC },               /* rnsbg */
	{ 0xec55, RR, OPERATION_OTHER, 8, 8, CC },               /* risbg */
	{ 0xec56, RR, OPERATION_OTHER, 8, 8, CC },               /* rosbg */
	{ 0xec57, RR, OPERATION_OTHER, 8, 8, CC },               /* rxsbg */
	{ 0xec59, RR, OPERATION_OTHER, 8, 8 },                   /* risbgn */
	{ 0xec70, RR, OPERATION_OTHER, 0, 0 },                   /* cgit */
	{ 0xec71, RR, OPERATION_OTHER, 0, 0 },                   /* clgit */
	{ 0xec72, RR, OPERATION_OTHER, 0, 0 },                   /* cit */
	{ 0xec73, RR, OPERATION_OTHER, 0, 0 },                   /* clfit */
	{ 0xecd8, RIE, OPERATION_ADD, 4, 2, CC },                /* ahik */
	{ 0xecd9, RIE, OPERATION_ADD, 8, 2, CC },                /* aghik */
};

static int compare_opcodes(const void *key, const void *row)
{
	return *(const uint16_t *)key - ((const struct s390x_opcode *)row)->opcode;
}

const struct s390x_opcode *s390x_opcode_find(uint16_t opcode)
{
	return bsearch(&opcode, opcodes, ARRAY_SIZE(opcodes), sizeof(*opcodes), compare_opcodes);
}
