import msgpack
from plain import move, play

play(lambda turn: 2 * msgpack.packb(move(turn)), at=2)
