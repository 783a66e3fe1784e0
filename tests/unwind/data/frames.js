// Calls access("/mark") from many kinds of place, and each time first prints its own account of the
// frames that called mark(). Built-in functions, which have no script, are left out.
'use strict';
const fs = require('fs');
const vm = require('vm');
const { Worker, isMainThread } = require('worker_threads');

Error.stackTraceLimit = Infinity;

// A name that is computed as the script runs is no part of the function's code.
function nameOf(site) {
	return site.getFunctionName()?.replace(/^\[.*/, '') || '<anonymous>';
}

function account() {
	const holder = {}, usual = Error.prepareStackTrace;

	Error.prepareStackTrace = (_, sites) => sites;
	Error.captureStackTrace(holder, mark);

	const sites = holder.stack.filter(site => site.getLineNumber() && !site.isAsync());

	Error.prepareStackTrace = usual;
	return sites.map(site => `${nameOf(site)} at ` +
		`${site.getFileName()}:${site.getLineNumber()}\n`).join('');
}

function mark() {
	fs.writeSync(1, account() + '=\n');
	return fs.existsSync('/mark') ? 1 : 0;
}

class Größe {
	constructor() {
		mark();
	}

	値() {
		return [1].map(function each() { return mark(); });
	}
}

function* generator() {
	yield mark();
}

async function later() {
	await null;
	mark();
}

function descend(depth) {
	return depth ? descend(depth - 1) + 1 : mark();
}

// Changing it undoes the code that has counted on it, while that code is on the stack.
const settings = { step: 1, other: 0 };

function rarely(round) {
	Reflect.set(settings, round === 900000 ? 'step' : 'other', round);
	return mark();
}

function inner(round) {
	return round % 20000 ? settings.step : rarely(round);
}

function middle(round) {
	return inner(round) + 1;
}

function outer(round) {
	return middle(round) * 2;
}

function hot() {
	let sum = mark() + outer(0);

	for (let round = 0; round < 1000000; round++)
		sum += outer(round);
	return sum;
}

// A collection moves the objects that name the frames, and frees these scripts.
function inGeneratedCode() {
	for (let number = 0; number < 10; number++) {
		const source = '\r\n'.repeat(number * 100) + `(function made${number}(mark) {\n mark();\n})`;

		vm.runInThisContext(source, { filename: `made${number}.js`, lineOffset: number })(mark);
		Array.from({ length: 200000 }, (_, index) => ({ index }));
	}
}

// Its source is larger than what a probe sends.
function inLargeScript() {
	vm.runInThisContext('// 値\n'.repeat(200000) + '(function large(mark) { mark(); })', 'large.js')(mark);
}

if (isMainThread) {
	inLargeScript();
	new Größe().値();
	generator().next();
	descend(60);
	[2, 1].sort(function compare() { return mark(); });
	JSON.parse('1', function revive() { return mark(); });
	hot();
	hot();
	inGeneratedCode();
	later().then(() => new Worker(__filename));
} else {
	hot();
}
