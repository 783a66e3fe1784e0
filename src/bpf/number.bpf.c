/* Numbers and network addresses to text and back. Routines here return a fault for bad input. */
#include "bpf/strings.h"

enum {
	LONGEST_NUMBER = 72,
	MAX_BASE = 36,
	IPV6_GROUPS = 8,
	AF_INET = 2,
	AF_INET6 = 10,
	ARPHRD_ETHER = 1,
	ARPHRD_INFINIBAND = 32,
	ADDRESS_COPY = 96, /* where in the work buffer an address is read to */
};

INLINE uint8_t digit_of(uint64_t value)
{
	return value + (value < 10 ? '0' : 'a' - 10);
}

struct digits {
	uint64_t start, value, base;
};

INLINE bool prepend_digit(struct digits *digits)
{
	*byte_at(--digits->start) = digit_of(digits->value % digits->base);
	digits->value /= digits->base;
	return digits->value;
}

DEFINE_LOOP(prepend_digits, struct digits, prepend_digit)

/* As in illumos, only base 10 has a sign, and bases 8 and 16 have C's prefixes. */
ROUTINE uint64_t d_lltostr(uint64_t result, int64_t value, int64_t base)
{
	uint64_t end = result + LONGEST_NUMBER;
	struct digits digits = { .start = end, .value = value, .base = base == ABSENT ? 10 : base };
	bool negative = digits.base == 10 && value < 0;

	if (digits.base < 2 || digits.base > MAX_BASE)
		return FAULT_ILLEGAL_OPERATION;
	if (negative)
		digits.value = -digits.value;
	prepend_digits(&digits, 64);
	if (negative)
		*byte_at(--digits.start) = '-';
	if (base == 16)
		*byte_at(--digits.start) = 'x';
	if (base == 16 || (base == 8 && value))
		*byte_at(--digits.start) = '0';
	return end_string(digits.start, end - digits.start);
}

INLINE bool pass_blank(struct digits *digits)
{
	uint8_t byte = *byte_at(digits->start);

	if (byte != ' ' && byte != '\t')
		return false;
	digits->start++;
	return true;
}

INLINE bool take_digit(struct digits *digits)
{
	uint64_t byte = *byte_at(digits->start++);
	uint64_t letter = (byte | ('a' - 'A')) - 'a';
	uint64_t digit = byte - '0' < 10 ? byte - '0' : letter < 26 ? letter + 10 : MAX_BASE;

	if (digit >= digits->base)
		return false;
	digits->value = digits->value * digits->base + digit;
	return true;
}

DEFINE_LOOP(pass_blanks, struct digits, pass_blank)
DEFINE_LOOP(take_digits, struct digits, take_digit)

/* The number is left in the work buffer, whose place is returned. */
ROUTINE uint64_t d_strtoll(uint64_t work, uint64_t string, int64_t base)
{
	struct digits digits = { .start = string, .base = base == ABSENT ? 10 : base };

	if (digits.base < 2 || digits.base > MAX_BASE)
		return FAULT_ILLEGAL_OPERATION;
	pass_blanks(&digits, string_size());

	uint8_t sign = *byte_at(digits.start);

	digits.start += sign == '-' || sign == '+';

	const uint8_t *prefix = at(digits.start);

	if (base == 16 && prefix[0] == '0' && (prefix[1] | ('a' - 'A')) == 'x')
		digits.start += 2;
	take_digits(&digits, string_size());
	*(uint64_t *)words_at(work) = sign == '-' ? -digits.value : digits.value;
	return work;
}

/* Writes a number of up to four digits and a separator, and returns the place after them. */
ROUTINE uint64_t append_number(uint64_t out, uint64_t value, uint64_t base, uint64_t separator)
{
	uint64_t unit = base * base * base;

#pragma unroll
	for (int i = 0; i < 3; i++, unit /= base) {
		if (value >= unit)
			*byte_at(out++) = digit_of(value / unit % base);
	}
	*byte_at(out) = digit_of(value % base);
	*byte_at(out + 1) = separator;
	return out + 2;
}

INLINE uint64_t finish_ipv4(uint64_t result, uint64_t out, uint64_t bytes)
{
#pragma unroll
	for (int i = 0; i < 4; i++)
		out = append_number(out, *byte_at(bytes + i), 10, '.');
	return end_string(result, out - 1 - result);
}

INLINE uint64_t ipv4_text(uint64_t result, uint64_t address)
{
	if (probe_read_kernel(at(result + ADDRESS_COPY), 4, address))
		return FAULT_BAD_ADDRESS;
	return finish_ipv4(result, result, result + ADDRESS_COPY);
}

INLINE uint64_t ipv6_group(uint64_t bytes, uint64_t index)
{
	const uint8_t *group = at(bytes + 2 * index);

	return group[0] << 8 | group[1];
}

struct zero_run {
	uint64_t bytes, index, length;
	uint64_t best_start, best_length;
};

INLINE bool extend_run(struct zero_run *run)
{
	run->length = ipv6_group(run->bytes, run->index++) ? 0 : run->length + 1;
	if (run->length > run->best_length && run->length > 1) {
		run->best_length = run->length;
		run->best_start = run->index - run->length;
	}
	return run->index < IPV6_GROUPS;
}

DEFINE_LOOP(find_longest_run, struct zero_run, extend_run)

/* RFC 5952. Unless `strict`, an IPv4 address inside is shown alone, as DTrace's inet_ntoa6 does. */
INLINE uint64_t ipv6_text(uint64_t result, uint64_t address, bool strict)
{
	struct zero_run run = { .bytes = result + ADDRESS_COPY, .best_start = IPV6_GROUPS };
	uint64_t out = result;

	if (probe_read_kernel(at(run.bytes), 2 * IPV6_GROUPS, address))
		return FAULT_BAD_ADDRESS;
	find_longest_run(&run, IPV6_GROUPS);

	bool mapped = run.best_length == 5 && ipv6_group(run.bytes, 5) == 0xffff;
	bool holds_ipv4 = !run.best_start && (run.best_length == 6 || mapped);
	uint64_t groups = holds_ipv4 ? IPV6_GROUPS - 2 : IPV6_GROUPS;

	if (holds_ipv4 && !strict)
		return finish_ipv4(result, result, run.bytes + 12);
	if (!run.best_start)
		*byte_at(out++) = ':';
#pragma nounroll
	for (uint64_t i = 0; i < IPV6_GROUPS && i < groups; i++) {
		if (i == ONCE(run.best_start))
			*byte_at(out++) = ':';
		if (i - ONCE(run.best_start) >= ONCE(run.best_length))
			out = append_number(out, ipv6_group(run.bytes, i), 16, ':');
		PIN(i);
	}
	if (holds_ipv4)
		return finish_ipv4(result, out, run.bytes + 12);
	return end_string(result, out - result -
					  (run.best_start + run.best_length != IPV6_GROUPS ||
					   !run.best_length));
}

ROUTINE uint64_t d_inet_ntoa(uint64_t result, uint64_t address)
{
	return ipv4_text(result, address);
}

ROUTINE uint64_t d_inet_ntoa6(uint64_t result, uint64_t address, int64_t strict)
{
	return ipv6_text(result, address, strict && strict != ABSENT);
}

ROUTINE uint64_t d_inet_ntop(uint64_t result, int64_t family, uint64_t address)
{
	if (family == AF_INET)
		return ipv4_text(result, address);
	return family == AF_INET6 ? ipv6_text(result, address, true) : FAULT_ILLEGAL_OPERATION;
}

struct octets {
	uint64_t next, end, out;
};

INLINE bool append_octet(struct octets *octets)
{
	uint8_t octet = *byte_at(octets->next++);
	uint8_t *text = at(octets->out);

	text[0] = digit_of(octet / 16);
	text[1] = digit_of(octet % 16);
	text[2] = ':';
	octets->out += 3;
	return octets->next < octets->end;
}

DEFINE_LOOP(append_octets, struct octets, append_octet)

ROUTINE uint64_t d_link_ntop(uint64_t result, int64_t type, uint64_t address)
{
	uint64_t size = type == ARPHRD_ETHER ? 6 : 20;
	struct octets octets = { result + ADDRESS_COPY, result + ADDRESS_COPY + size, result };

	if (type != ARPHRD_ETHER && type != ARPHRD_INFINIBAND)
		return FAULT_ILLEGAL_OPERATION;
	if (probe_read_kernel(at(octets.next), size, address))
		return FAULT_BAD_ADDRESS;
	append_octets(&octets, 20);
	return end_string(result, 3 * size - 1);
}
