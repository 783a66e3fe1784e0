/*
 * The side that a compile-time test rules out is not checked.
 *
 * test-flags: -q
 * test-where: anywhere
 */
BEGIN
{
	printf("%d %d %d\n", __has_type(struct task_struct), __has_type(struct nonesuch), __has_type(nonesuch_t));
	printf("%d %d %d\n", __has_member(struct task_struct, tgid), __has_member(struct nonesuch, x),
	    __has_member(enum pid_type, PIDTYPE_SID));
	printf("%d %d\n", __has_probe("syscall::read:entry"), __has_probe("nonesuch:::"));
	printf("%d %d\n", __has_name(vmlinux`PIDTYPE_SID), __has_name(nonesuch));
	printf("%d\n", __has_member(struct task_struct, nonesuch) ? curthread->nonesuch : PIDTYPE_PID);
	printf("%d\n", __has_type(nonesuch_t) && sizeof(nonesuch) > 4);
	printf("%d %d\n", __function_address("vfs_read") == (uintptr_t)&`vfs_read,
	    __function_address("nonesuch") && nonesuch);
	if (!__has_type(struct nonesuch) || nonesuch)
		printf("taken\n");
	else
		trace(nonesuch);
	exit(0);
}
