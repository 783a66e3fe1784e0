/* s390x. An index of uregs[] counts the words of struct pt_regs, whose first is no register. */

inline int R_PSWM = 1;
inline int R_PSWA = 2;
inline int R_R0 = 3;
inline int R_R1 = 4;
inline int R_R2 = 5;
inline int R_R3 = 6;
inline int R_R4 = 7;
inline int R_R5 = 8;
inline int R_R6 = 9;
inline int R_R7 = 10;
inline int R_R8 = 11;
inline int R_R9 = 12;
inline int R_R10 = 13;
inline int R_R11 = 14;
inline int R_R12 = 15;
inline int R_R13 = 16;
inline int R_R14 = 17;
inline int R_R15 = 18;
inline int R_ORIG_R2 = 19;

inline int R_PC = R_PSWA;
inline int R_PS = R_PSWM;
inline int R_SP = R_R15;
inline int R_FP = R_R11;
inline int R_LR = R_R14;

/* Where the two bits of the condition code are in R_PSWM. */
inline int PSW_CC_SHIFT = 44;

inline int O_DIRECT = 040000;
inline int O_LARGEFILE = 0100000;
inline int O_DIRECTORY = 0200000;
inline int O_NOFOLLOW = 0400000;
