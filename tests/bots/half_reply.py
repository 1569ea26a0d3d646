import msgpack
from plain import move, play

play(lambda turn: msgpack.packb(move(turn))[:10], at=2)
