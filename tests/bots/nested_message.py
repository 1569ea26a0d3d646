from plain import play

play(lambda turn: b"\x81\xa1a" + 5000 * b"\xdd\x00\xff\xff\xff", at=2)
