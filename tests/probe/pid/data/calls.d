/* Reads what `calls values` passes and returns. calls.out has the same on every processor. */

pid$target::main.mixed:entry
{
	printf("mixed %d %s %s %d %d %d\n", args[0], args[2], copyinstr(args[4].array, args[4].len),
	    args[4].len, args[4].cap, args[5]);
	printf("named %d %s %d %c %d %d\n", small, path, path.len, data.array[1], ok, path == "/index");
}

pid$target::main.records:entry
{
	this->at = at;
	printf("records %d %d %d %d %d\n", args[0].X, this->at.Y, args[1][1], args[2][0], args[4]);
	printf("order %s [%s] %s %s %d\n", order->Item, order->Tags.array[0], order->Tags.array[1],
	    args[3]->Next->Item, order->Count);
}

pid$target::main.many:entry
{
	printf("many %d %d %d %d %d %s\n", a.array[0], b.len, c, d.array[2], e, f);
}

pid$target::main.Order.total:entry { printf("total %s %d %d", args[0].Item, order.Count, args[1]); }
pid$target::main.Order.total:return { printf(" = %d\n", args[1]); }

pid$target::main.results:return
{
	printf("results %d %s %s %d %d\n", args[1], args[3], name, pair[1], err.tab != NULL);
}

pid$target::main.words:entry { printf("words %d %d %d %d", arg0, arg3, arg8, arg9); }
pid$target::main.words:return { printf(" = %d %d\n", args[1], args[2]); }
pid$target::main.blank:entry { printf("blank %d %s\n", n, path); }
pid$target::main.padded:entry { printf("padded %d\n", small); }
pid$target::main.Shop.open:entry { printf("open %d\n", hour); }
pid$target::main.generic*:entry { printf("generic %s %d\n", value, n); }
pid$target::main.(*Order).cancel:entry { printf("cancel %s\n", args[0]->Item); }
