/*
 * The load averages, each second.
 *
 * It watches the whole machine. A target only sets how long.
 */

#pragma D option quiet

/* The kernel keeps them with 11 binary places. */
inline string average[int n] = strjoin(strjoin(lltostr(`avenrun[n] >> 11), "."),
	substr(lltostr(1000 + ((`avenrun[n] & 2047) * 1000 >> 11)), 1));

BEGIN
/tool_has_heading/
{
	printf("%8s %8s %8s\n", "1min", "5min", "15min");
}

tick-1s
{
	printf("%8s %8s %8s\n", this->one = average[0], this->five = average[1], this->fifteen = average[2]);
}
