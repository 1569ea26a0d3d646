import ctypes

from plain import play

play(lambda turn: ctypes.string_at(0), at=2)
