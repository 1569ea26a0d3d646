from referee.bot import run

print("a line of log")
run(lambda turn: (turn.legal[-1], "the last one"))
