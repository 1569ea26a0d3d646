/* Plays the first legal move, after using THINK_MICROS of CPU. Just enough msgpack for that. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef THINK_MICROS
#define THINK_MICROS 1000
#endif

enum kind { NUMBER, TEXT, ARRAY, MAP };
struct head { enum kind kind; unsigned long size; /* or a number's value */ };

static unsigned long bytes(int count) {
    unsigned long value = 0;
    while (count--) {
        int byte = getchar_unlocked();
        if (byte == EOF) exit(0);
        value = value << 8 | (unsigned long)byte;
    }
    return value;
}

static struct head head(void) {
    unsigned long tag = bytes(1);
    if (tag >= 0x80 && tag <= 0x8f) return (struct head){MAP, tag & 15};
    if (tag >= 0x90 && tag <= 0x9f) return (struct head){ARRAY, tag & 15};
    if (tag >= 0xa0 && tag <= 0xbf) return (struct head){TEXT, tag & 31};
    if (tag >= 0xcc && tag <= 0xd3) return (struct head){NUMBER, bytes(1 << (tag & 3))};
    if (tag >= 0xd9 && tag <= 0xdb) return (struct head){TEXT, bytes(1 << (tag - 0xd9))};
    if (tag >= 0xdc && tag <= 0xdf) return (struct head){tag < 0xde ? ARRAY : MAP, bytes(2 << (tag & 1))};
    return (struct head){NUMBER, tag};
}

static void skip(unsigned long values) {
    for (; values; values--) {
        struct head value = head();
        if (value.kind == TEXT) bytes((int)value.size);
        else if (value.kind != NUMBER) values += value.size * (value.kind == MAP ? 2 : 1);
    }
}

static void text(char into[256]) {
    unsigned long size = head().size;
    if (size > 255 || fread(into, 1, size, stdin) != size) exit(1);
    into[size] = 0;
}

static long long cpu_micros(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

int main(void) {
    for (;;) {
        char key[256], type[256] = "", move[256] = "";
        unsigned long id = 0;
        for (unsigned long keys = head().size; keys; keys--) {
            text(key);
            if (!strcmp(key, "type")) text(type);
            else if (!strcmp(key, "id")) id = head().size;
            else if (!strcmp(key, "legal")) {
                unsigned long moves = head().size;
                text(move);
                skip(moves - 1);
            } else skip(1);
        }
        if (!strcmp(type, "hello") || !strcmp(type, "start")) {
            fputs("\x81\xa4type\xa5ready", stdout);
        } else if (!strcmp(type, "turn")) {
            for (long long until = cpu_micros() + THINK_MICROS; cpu_micros() < until;) {}
            fputs("\x83\xa4type\xa4move\xa2id\xce", stdout);
            for (int shift = 24; shift >= 0; shift -= 8) putchar((int)(id >> shift & 255));
            printf("\xa4move\xd9%c%s", (int)strlen(move), move);
        }
        fflush(stdout);
    }
}
