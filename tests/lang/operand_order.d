/*
 * An operand keeps the value that it had, whatever a later one assigns.
 *
 * test-flags: -q
 */
struct pair { int count; string name; } pair, other, pairs[int];
string s, t;
int g;

inline string first_of(string a, string b) = a;
inline int count_of(struct pair p, int ignored) = p.count;

BEGIN { s = "old"; printf("join %s\n", strjoin(s, s = "new")); }
BEGIN { s = "old"; printf("compare %d %d\n", s != (s = "new"), s < (s = "zoo")); }
BEGIN { s = "old"; printf("substr %s\n", substr(s, (s = "new", 1))); }
BEGIN { s = "a,b"; printf("token %s\n", strtok(s, s = ",")); }
BEGIN { s = "old"; printf("element %c\n", s[(s = "new", 0)]); }
BEGIN { s = "old"; printf("rest %s\n", s + (s = "new", 1)); }
BEGIN { s = "old"; printf("rest %s\n", (s = "new", 1) + s); }
BEGIN { t = "old"; printf("assigned %s\n", strjoin(s = t, t = "new")); }
BEGIN { s = "old"; printf("chosen %s\n", strjoin(pid ? s : t, s = "new")); }
BEGIN { s = NULL; printf("null %d\n", first_of(s, s = "new") == NULL); }
BEGIN { this->s = "old"; printf("inline %s\n", first_of(this->s, this->s = "new")); }
BEGIN { pair.name = "old"; other.name = "new"; printf("member %s\n", strjoin(pair.name, (pair = other).name)); }
BEGIN { pair.count = 1; printf("struct %d\n", count_of(pair, pair.count = 2)); }
BEGIN { g = 1; g += (g = 5); printf("add %d\n", g); }
BEGIN { g = 7; g -= g++; printf("subtract %d\n", g); }
BEGIN { pairs[1].count = 1; pairs[1].count += (pairs[1].count = 5); printf("add %d\n", pairs[1].count); }
BEGIN { exit(0); }
