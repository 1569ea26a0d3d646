/* A bot that costs next to nothing: it plays the first legal move.
 * -DTHINK_MICROS=N makes it use that much CPU on each move first. */
#include <stdint.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef unsigned char byte;
static byte input[1 << 20];
static const byte *end;

static uint32_t big_endian(const byte *at, int width) {
    uint32_t value = 0;
    while (width--) value = value << 8 | *at++;
    return value;
}

/* The byte after the value at `at`, or NULL if it has not all come yet. */
static const byte *skip(const byte *at) {
    for (long values = 1; values > 0; values--) {
        if (at >= end) return NULL;
        byte tag = *at++;
        if (tag >= 0xa0 && tag <= 0xbf) at += tag & 31;
        else if (tag >= 0x90 && tag <= 0x9f) values += tag & 15;
        else if (tag >= 0x80 && tag <= 0x8f) values += 2 * (tag & 15);
        else if (tag >= 0xcc && tag <= 0xd3) at += 1 << (tag & 3);
        else if (tag >= 0xd9 && tag <= 0xdf) {
            int width = tag == 0xd9 ? 1 : tag == 0xda || tag == 0xdc || tag == 0xde ? 2 : 4;
            if (at + width > end) return NULL;
            uint32_t size = big_endian(at, width);
            at += width;
            if (tag <= 0xdb) at += size;
            else values += tag <= 0xdd ? size : 2 * size;
        }
    }
    return at <= end ? at : NULL;
}

static void think(void) {
#ifdef THINK_MICROS
    struct timespec from, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &from);
    do clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - from.tv_sec) * 1000000 + (now.tv_nsec - from.tv_nsec) / 1000 < THINK_MICROS);
#endif
}

static byte *append(byte *to, const void *from, size_t size) { return (byte *)memcpy(to, from, size) + size; }

static void send(const void *data, size_t size) {
    if (write(1, data, size) != (ssize_t)size) _exit(1);
}

static void move(const byte *id, const byte *legal) {
    const byte *choice = legal + (*legal == 0xdc ? 3 : 1);
    byte reply[256], *to = append(reply, "\x83\xa4type\xa4move\xa2id", 14);
    to = append(to, id, skip(id) - id);
    to = append(to, "\xa4move", 5);
    to = append(to, choice, skip(choice) - choice);
    think();
    send(reply, to - reply);
}

/* The byte after the message at `at`, once it has been answered; or NULL if it has not all come. */
static const byte *answer(const byte *at) {
    const byte *type = NULL, *id = NULL, *legal = NULL;
    for (int keys = *at++ & 15; keys > 0; keys--) {
        const byte *key = at, *value = skip(key);
        if (!value || !(at = skip(value))) return NULL;
        if (!memcmp(key, "\xa4type", 5)) type = value;
        else if (!memcmp(key, "\xa2id", 3)) id = value;
        else if (!memcmp(key, "\xa5legal", 6)) legal = value;
    }
    if (!memcmp(type, "\xa4turn", 5)) move(id, legal);
    else if (!memcmp(type, "\xa5hello", 6) || !memcmp(type, "\xa5start", 6)) send("\x81\xa4type\xa5ready", 12);
    return at;
}

int main(void) {
    size_t held = 0;
    for (ssize_t got; (got = read(0, input + held, sizeof input - held)) > 0;) {
        const byte *at = input, *next;
        end = input + held + got;
        while (at < end && (next = answer(at))) at = next;
        memmove(input, at, held = end - at);
    }
    return 0;
}
