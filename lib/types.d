/* Types that scripts expect, and that the kernel lacks or would be slow to supply. */

typedef char *caddr_t;
typedef long time_t;
typedef long off_t;
typedef long long loff_t;
typedef int64_t hrtime_t;
typedef int id_t;
typedef id_t taskid_t, projid_t, poolid_t, zoneid_t;
typedef short pri_t;
typedef int boolean_t;
typedef long long offset_t;
typedef unsigned long long u_offset_t;
typedef int wchar_t;
typedef long intmax_t;
typedef unsigned long uintmax_t;
typedef uint32_t dev_t;
typedef uint32_t major_t;
typedef uint32_t minor_t;
typedef uint32_t ipaddr_t;
typedef struct in6_addr in6_addr_t;
typedef void *__builtin_va_list; /* for <stdarg.h> */

typedef struct timestruc {
	time_t tv_sec;
	long tv_nsec;
} timestruc_t;

translator timestruc_t < uint64_t nanoseconds > {
	tv_sec = nanoseconds / 1000000000;
	tv_nsec = nanoseconds % 1000000000;
};

/* A device number as the kernel keeps it, which is not how stat() gives it. */
inline major_t getmajor(dev_t device) = device >> 20;
inline minor_t getminor(dev_t device) = device & 0xfffff;
