#include "elf/compress.h"

#define ZLIB_CONST
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

enum {
	CHUNK = 64 << 10
};

/* Each returns whether it reached the end of a valid stream. */
typedef bool expand_fn(const uint8_t *bytes, size_t size, size_t limit, struct text *output);

static bool expand_xz(const uint8_t *bytes, size_t size, size_t limit, struct text *output)
{
	lzma_stream stream = { .next_in = bytes, .avail_in = size };
	lzma_ret status = lzma_stream_decoder(&stream, UINT64_C(256) << 20, 0);

	while (status == LZMA_OK && output->length <= limit) {
		stream.next_out = (uint8_t *)text_extend(output, CHUNK);
		stream.avail_out = CHUNK;
		status = lzma_code(&stream, LZMA_FINISH);
		output->length -= stream.avail_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

static bool expand_zstd(const uint8_t *bytes, size_t size, size_t limit, struct text *output)
{
	ZSTD_DStream *stream = allocated(ZSTD_createDStream());
	ZSTD_inBuffer in = { bytes, size, 0 };
	size_t wanted;
	bool starved;

	do {
		ZSTD_outBuffer out = { text_extend(output, CHUNK), CHUNK, 0 };

		wanted = ZSTD_decompressStream(stream, &out, &in);
		output->length -= CHUNK - out.pos;
		starved = in.pos == in.size && out.pos < CHUNK;
	} while (wanted && !ZSTD_isError(wanted) && !starved && output->length <= limit);
	ZSTD_freeDStream(stream);
	return !wanted;
}

static bool expand_gzip(const uint8_t *bytes, size_t size, size_t limit, struct text *output)
{
	z_stream stream = { .next_in = bytes, .avail_in = MIN(size, UINT32_MAX) };
	int status = inflateInit2(&stream, MAX_WBITS + 16);

	while (status == Z_OK && output->length <= limit) {
		stream.next_out = (uint8_t *)text_extend(output, CHUNK);
		stream.avail_out = CHUNK;
		status = inflate(&stream, Z_NO_FLUSH);
		output->length -= stream.avail_out;
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END;
}

static const struct compression_format {
	const char *name;
	const char *magic;
	expand_fn *expand;
} formats[] = {
	{ "xz", "\3757zXZ", expand_xz },
	{ "zstd", "\x28\xb5\x2f\xfd", expand_zstd },
	{ "gzip", "\x1f\x8b", expand_gzip },
};

static const struct compression_format *recognize(const void *bytes, size_t size)
{
	for (const struct compression_format *format = formats;
	     format < formats + ARRAY_SIZE(formats); format++) {
		size_t length = strlen(format->magic);

		if (size >= length && !memcmp(bytes, format->magic, length))
			return format;
	}
	return NULL;
}

bool is_compressed(const void *bytes, size_t size)
{
	return recognize(bytes, size);
}

struct error *decompress(const void *bytes, size_t size, size_t limit, struct text *output)
{
	const struct compression_format *format = recognize(bytes, size);

	if (!format)
		return error_new("not compressed with xz, zstd or gzip");

	bool complete = format->expand(bytes, size, limit, output);

	if (output->length > limit)
		return error_new("%s data expands to more than %zu bytes", format->name, limit);
	return complete ? NULL : error_new("%s data is corrupt or cut short", format->name);
}

void compress_gzip(const void *bytes, size_t size, struct text *output)
{
	z_stream stream = { .next_in = bytes, .avail_in = size };

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8,
			 Z_DEFAULT_STRATEGY))
		allocated(NULL);
	stream.avail_out = deflateBound(&stream, size);
	stream.next_out = (uint8_t *)text_extend(output, stream.avail_out);
	deflate(&stream, Z_FINISH);
	output->length -= stream.avail_out;
	deflateEnd(&stream);
}
