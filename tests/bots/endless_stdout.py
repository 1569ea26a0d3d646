from plain import play, send


def flood(turn):
    send(b"\x81\xa1a\xdb\x7f\xff\xff\xff")  # a map that holds a 2 GiB string
    for _ in range(10_000):
        send(65536 * b"x")


play(flood, at=2)
