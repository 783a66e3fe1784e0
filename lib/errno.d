/* The values of errno. */

inline int EPERM = 1;
inline int ENOENT = 2;
inline int ESRCH = 3;
inline int EINTR = 4;
inline int EIO = 5;
inline int ENXIO = 6;
inline int E2BIG = 7;
inline int ENOEXEC = 8;
inline int EBADF = 9;
inline int ECHILD = 10;
inline int EAGAIN = 11;
inline int ENOMEM = 12;
inline int EACCES = 13;
inline int EFAULT = 14;
inline int ENOTBLK = 15;
inline int EBUSY = 16;
inline int EEXIST = 17;
inline int EXDEV = 18;
inline int ENODEV = 19;
inline int ENOTDIR = 20;
inline int EISDIR = 21;
inline int EINVAL = 22;
inline int ENFILE = 23;
inline int EMFILE = 24;
inline int ENOTTY = 25;
inline int ETXTBSY = 26;
inline int EFBIG = 27;
inline int ENOSPC = 28;
inline int ESPIPE = 29;
inline int EROFS = 30;
inline int EMLINK = 31;
inline int EPIPE = 32;
inline int EDOM = 33;
inline int ERANGE = 34;
inline int EDEADLK = 35;
inline int ENAMETOOLONG = 36;
inline int ENOLCK = 37;
inline int ENOSYS = 38;
inline int ENOTEMPTY = 39;
inline int ELOOP = 40;
inline int EWOULDBLOCK = 11;
inline int ENOMSG = 42;
inline int EIDRM = 43;
inline int ECHRNG = 44;
inline int EL2NSYNC = 45;
inline int EL3HLT = 46;
inline int EL3RST = 47;
inline int ELNRNG = 48;
inline int EUNATCH = 49;
inline int ENOCSI = 50;
inline int EL2HLT = 51;
inline int EBADE = 52;
inline int EBADR = 53;
inline int EXFULL = 54;
inline int ENOANO = 55;
inline int EBADRQC = 56;
inline int EBADSLT = 57;
inline int EDEADLOCK = 35;
inline int EBFONT = 59;
inline int ENOSTR = 60;
inline int ENODATA = 61;
inline int ETIME = 62;
inline int ENOSR = 63;
inline int ENONET = 64;
inline int ENOPKG = 65;
inline int EREMOTE = 66;
inline int ENOLINK = 67;
inline int EADV = 68;
inline int ESRMNT = 69;
inline int ECOMM = 70;
inline int EPROTO = 71;
inline int EMULTIHOP = 72;
inline int EDOTDOT = 73;
inline int EBADMSG = 74;
inline int EOVERFLOW = 75;
inline int ENOTUNIQ = 76;
inline int EBADFD = 77;
inline int EREMCHG = 78;
inline int ELIBACC = 79;
inline int ELIBBAD = 80;
inline int ELIBSCN = 81;
inline int ELIBMAX = 82;
inline int ELIBEXEC = 83;
inline int EILSEQ = 84;
inline int ERESTART = 85;
inline int ESTRPIPE = 86;
inline int EUSERS = 87;
inline int ENOTSOCK = 88;
inline int EDESTADDRREQ = 89;
inline int EMSGSIZE = 90;
inline int EPROTOTYPE = 91;
inline int ENOPROTOOPT = 92;
inline int EPROTONOSUPPORT = 93;
inline int ESOCKTNOSUPPORT = 94;
inline int EOPNOTSUPP = 95;
inline int EPFNOSUPPORT = 96;
inline int EAFNOSUPPORT = 97;
inline int EADDRINUSE = 98;
inline int EADDRNOTAVAIL = 99;
inline int ENETDOWN = 100;
inline int ENETUNREACH = 101;
inline int ENETRESET = 102;
inline int ECONNABORTED = 103;
inline int ECONNRESET = 104;
inline int ENOBUFS = 105;
inline int EISCONN = 106;
inline int ENOTCONN = 107;
inline int ESHUTDOWN = 108;
inline int ETOOMANYREFS = 109;
inline int ETIMEDOUT = 110;
inline int ECONNREFUSED = 111;
inline int EHOSTDOWN = 112;
inline int EHOSTUNREACH = 113;
inline int EALREADY = 114;
inline int EINPROGRESS = 115;
inline int ESTALE = 116;
inline int EUCLEAN = 117;
inline int ENOTNAM = 118;
inline int ENAVAIL = 119;
inline int EISNAM = 120;
inline int EREMOTEIO = 121;
inline int EDQUOT = 122;
inline int ENOMEDIUM = 123;
inline int EMEDIUMTYPE = 124;
inline int ECANCELED = 125;
inline int ENOKEY = 126;
inline int EKEYEXPIRED = 127;
inline int EKEYREVOKED = 128;
inline int EKEYREJECTED = 129;
inline int EOWNERDEAD = 130;
inline int ENOTRECOVERABLE = 131;
inline int ERFKILL = 132;
inline int EHWPOISON = 133;
inline int ENOTSUP = 95;

/* Kernel-internal errors: a process never gets them, but a probe can see them. */
inline int ERESTARTSYS = 512;
inline int ERESTARTNOINTR = 513;
inline int ERESTARTNOHAND = 514;
inline int ENOIOCTLCMD = 515;
inline int ERESTART_RESTARTBLOCK = 516;
inline int EPROBE_DEFER = 517;
inline int EOPENSTALE = 518;
inline int ENOPARAM = 519;
inline int EBADHANDLE = 521;
inline int ENOTSYNC = 522;
inline int EBADCOOKIE = 523;
inline int ENOTSUPP = 524;
inline int ETOOSMALL = 525;
inline int ESERVERFAULT = 526;
inline int EBADTYPE = 527;
inline int EJUKEBOX = 528;
inline int EIOCBQUEUED = 529;

inline string errno_name[int n] =
	n == 1 ? "EPERM" : n == 2 ? "ENOENT" : n == 3 ? "ESRCH" : n == 4 ? "EINTR" :
	n == 5 ? "EIO" : n == 6 ? "ENXIO" : n == 7 ? "E2BIG" : n == 8 ? "ENOEXEC" :
	n == 9 ? "EBADF" : n == 10 ? "ECHILD" : n == 11 ? "EAGAIN" : n == 12 ? "ENOMEM" :
	n == 13 ? "EACCES" : n == 14 ? "EFAULT" : n == 15 ? "ENOTBLK" : n == 16 ? "EBUSY" :
	n == 17 ? "EEXIST" : n == 18 ? "EXDEV" : n == 19 ? "ENODEV" : n == 20 ? "ENOTDIR" :
	n == 21 ? "EISDIR" : n == 22 ? "EINVAL" : n == 23 ? "ENFILE" : n == 24 ? "EMFILE" :
	n == 25 ? "ENOTTY" : n == 26 ? "ETXTBSY" : n == 27 ? "EFBIG" : n == 28 ? "ENOSPC" :
	n == 29 ? "ESPIPE" : n == 30 ? "EROFS" : n == 31 ? "EMLINK" : n == 32 ? "EPIPE" :
	n == 33 ? "EDOM" : n == 34 ? "ERANGE" : n == 35 ? "EDEADLK" : n == 36 ? "ENAMETOOLONG" :
	n == 37 ? "ENOLCK" : n == 38 ? "ENOSYS" : n == 39 ? "ENOTEMPTY" : n == 40 ? "ELOOP" :
	n == 42 ? "ENOMSG" : n == 43 ? "EIDRM" : n == 44 ? "ECHRNG" : n == 45 ? "EL2NSYNC" :
	n == 46 ? "EL3HLT" : n == 47 ? "EL3RST" : n == 48 ? "ELNRNG" : n == 49 ? "EUNATCH" :
	n == 50 ? "ENOCSI" : n == 51 ? "EL2HLT" : n == 52 ? "EBADE" : n == 53 ? "EBADR" :
	n == 54 ? "EXFULL" : n == 55 ? "ENOANO" : n == 56 ? "EBADRQC" : n == 57 ? "EBADSLT" :
	n == 59 ? "EBFONT" : n == 60 ? "ENOSTR" : n == 61 ? "ENODATA" : n == 62 ? "ETIME" :
	n == 63 ? "ENOSR" : n == 64 ? "ENONET" : n == 65 ? "ENOPKG" : n == 66 ? "EREMOTE" :
	n == 67 ? "ENOLINK" : n == 68 ? "EADV" : n == 69 ? "ESRMNT" : n == 70 ? "ECOMM" :
	n == 71 ? "EPROTO" : n == 72 ? "EMULTIHOP" : n == 73 ? "EDOTDOT" : n == 74 ? "EBADMSG" :
	n == 75 ? "EOVERFLOW" : n == 76 ? "ENOTUNIQ" : n == 77 ? "EBADFD" : n == 78 ? "EREMCHG" :
	n == 79 ? "ELIBACC" : n == 80 ? "ELIBBAD" : n == 81 ? "ELIBSCN" : n == 82 ? "ELIBMAX" :
	n == 83 ? "ELIBEXEC" : n == 84 ? "EILSEQ" : n == 85 ? "ERESTART" : n == 86 ? "ESTRPIPE" :
	n == 87 ? "EUSERS" : n == 88 ? "ENOTSOCK" : n == 89 ? "EDESTADDRREQ" :
	n == 90 ? "EMSGSIZE" : n == 91 ? "EPROTOTYPE" : n == 92 ? "ENOPROTOOPT" :
	n == 93 ? "EPROTONOSUPPORT" : n == 94 ? "ESOCKTNOSUPPORT" : n == 95 ? "EOPNOTSUPP" :
	n == 96 ? "EPFNOSUPPORT" : n == 97 ? "EAFNOSUPPORT" : n == 98 ? "EADDRINUSE" :
	n == 99 ? "EADDRNOTAVAIL" : n == 100 ? "ENETDOWN" : n == 101 ? "ENETUNREACH" :
	n == 102 ? "ENETRESET" : n == 103 ? "ECONNABORTED" : n == 104 ? "ECONNRESET" :
	n == 105 ? "ENOBUFS" : n == 106 ? "EISCONN" : n == 107 ? "ENOTCONN" :
	n == 108 ? "ESHUTDOWN" : n == 109 ? "ETOOMANYREFS" : n == 110 ? "ETIMEDOUT" :
	n == 111 ? "ECONNREFUSED" : n == 112 ? "EHOSTDOWN" : n == 113 ? "EHOSTUNREACH" :
	n == 114 ? "EALREADY" : n == 115 ? "EINPROGRESS" : n == 116 ? "ESTALE" :
	n == 117 ? "EUCLEAN" : n == 118 ? "ENOTNAM" : n == 119 ? "ENAVAIL" : n == 120 ? "EISNAM" :
	n == 121 ? "EREMOTEIO" : n == 122 ? "EDQUOT" : n == 123 ? "ENOMEDIUM" :
	n == 124 ? "EMEDIUMTYPE" : n == 125 ? "ECANCELED" : n == 126 ? "ENOKEY" :
	n == 127 ? "EKEYEXPIRED" : n == 128 ? "EKEYREVOKED" : n == 129 ? "EKEYREJECTED" :
	n == 130 ? "EOWNERDEAD" : n == 131 ? "ENOTRECOVERABLE" : n == 132 ? "ERFKILL" :
	n == 133 ? "EHWPOISON" : n == 512 ? "ERESTARTSYS" : n == 513 ? "ERESTARTNOINTR" :
	n == 514 ? "ERESTARTNOHAND" : n == 515 ? "ENOIOCTLCMD" :
	n == 516 ? "ERESTART_RESTARTBLOCK" : n == 517 ? "EPROBE_DEFER" : n == 518 ? "EOPENSTALE" :
	n == 519 ? "ENOPARAM" : n == 521 ? "EBADHANDLE" : n == 522 ? "ENOTSYNC" :
	n == 523 ? "EBADCOOKIE" : n == 524 ? "ENOTSUPP" : n == 525 ? "ETOOSMALL" :
	n == 526 ? "ESERVERFAULT" : n == 527 ? "EBADTYPE" : n == 528 ? "EJUKEBOX" :
	n == 529 ? "EIOCBQUEUED" : lltostr(n);
