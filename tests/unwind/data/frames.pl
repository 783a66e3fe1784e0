# Calls getppid() from many kinds of place, and each time first prints caller()'s account of the
# frames that called mark().
use v5.36;
use utf8;
use Config;
use List::Util qw(first);

binmode STDOUT, ':utf8';
STDOUT->autoflush;

sub mark {
	for (my $level = 0; my (undef, $file, $line) = caller $level; $level++) {
		say 'perl`', (caller $level + 1)[3] // '(main)', " at $file:$line";
	}
	say '=';
	return getppid;
}

package Größe {
	use overload '+' => sub { main::mark() };

	sub TIESCALAR { bless {} }
	sub FETCH { main::mark() }
	sub 値 { main::mark() }
}

sub descend($depth) { $depth ? descend($depth - 1) : mark() }

sub in_branches($choice) {
	if ($choice == 0) {
		mark();
	} elsif ($choice == 1) {
		mark();
	} else {
		mark() for 1;
	}
}

sub in_evals {
	eval {
		mark();
		eval "\n mark(); 1" or die;
		die;
	};
	mark();
}

sub in_callbacks {
	my sub lexical { mark() }
	my @sorted = sort { mark() } 1, 2;

	first { lexical() } 1;
	tie my $tied, 'Größe';
	return $tied + (bless({}, 'Größe') + 1);
}

sub in_module {
	open my $module, '>', 'Imported.pm' or die;
	print $module "package Imported;\nBEGIN { main::mark() }\nmain::mark();\n";
	close $module;
	require './Imported.pm';
}

BEGIN { STDOUT->autoflush; mark() }
mark();
Größe->値;
descend(60);
in_branches($_) for 0 .. 2;
in_evals();
in_callbacks();
in_module();
local $SIG{USR1} = sub { in_evals() };
kill USR1 => $$;

# Each sub is freed before the next is made, so addresses come again.
eval "#line $_ made$_.pl\nsub made$_ { mark() } made$_(); undef &made$_" for 10 .. 29;
fork ? wait : exit !mark();
if ($Config{useithreads}) {
	require threads;
	threads->create(sub { mark() })->join;
}
