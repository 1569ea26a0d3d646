from referee.bot import run

run(lambda turn: turn.legal[0])
