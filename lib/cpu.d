/* curcpu */

typedef int psetid_t;
typedef int chipid_t;
typedef int lgrp_id_t;

typedef struct cpuinfo {
	processorid_t cpu_id;
	psetid_t cpu_pset; /* always 0: Linux has no processor sets */
	chipid_t cpu_chip;
	lgrp_id_t cpu_lgrp; /* the NUMA node */
} cpuinfo_t;

translator cpuinfo_t < processorid_t number > {
	cpu_id = number;
	cpu_pset = 0;
	cpu_chip = __cpu_package[number];
	cpu_lgrp = __cpu_node[number];
};

inline cpuinfo_t *curcpu = xlate <cpuinfo_t *> (cpu);
inline psetid_t pset = curcpu->cpu_pset;
inline chipid_t chip = curcpu->cpu_chip;
inline lgrp_id_t lgrp = curcpu->cpu_lgrp;
