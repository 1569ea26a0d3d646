import chooser
from referee.bot import run

run(chooser.choose)
