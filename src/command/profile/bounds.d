/* When a profile began and ended. */
BEGIN { __record(began = timestamp, date = walltimestamp); }
END { __record(ended = timestamp); }
