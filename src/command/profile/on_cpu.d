/* dowse profile, at $1 samples a second. */
profile-$1 /pid && wanted/ { @weight[execname, stack(), jstack()] = count(); }
