from plain import play

play(lambda turn: b"Thinking hard...\n", at=2)
