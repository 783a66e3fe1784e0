/*
 * Addresses that print alike are one row.
 *
 * test-flags: -q
 * test-filter: squeeze
 */
BEGIN
{
	this->address = (uintptr_t)&`vfs_read;
	@functions[func(this->address)] = count();
	@functions[func(this->address + 1)] = count();
	@modules[mod(this->address)] = count();
	@modules[mod((uintptr_t)&`vfs_write)] = count();
	printf("%a %a %a\n", this->address, this->address + 1, 16);
	exit(0);
}
