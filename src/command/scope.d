/* Stands in for family.d. A process stays in its cgroup until it is gone. */
inline int wanted = inscope;

this int was_in_family;
