#include <cstddef>
#include <cstdio>
#include <map>
#include <string>

namespace geometry
{
struct Empty {
};

struct Base {
	virtual ~Base() = default;
	int id;
	char flag;
};

struct Extra {
	short id;
};

template <typename T> struct Box : Empty, Base, Extra {
	static int instances;
	char in_tail;
	T value;
	T &reference = value;
	int Base::*member;
	int restrict : 3;
	std::map<std::string, T> names;
};

struct Shared : virtual Base {
	int own;
};
} // namespace geometry

geometry::Box<long> box;
geometry::Shared shared;

int main()
{
	using Box = geometry::Box<long>;

	std::printf("%zu %zu %zu %zu %zu\n", sizeof(Box), offsetof(Box, flag),
		    offsetof(Box, in_tail), offsetof(Box, value), offsetof(Box, names));
}
