import os
import signal
import subprocess

from referee.system.process_tree import tree_of


def test_more_children_than_one_page_lists_are_all_found():
    script = "i=0; while [ $i -lt 1000 ]; do sleep 60 & i=$((i+1)); done; echo; wait"
    with subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE, start_new_session=True) as parent:
        try:
            parent.stdout.readline()
            assert len(set(tree_of(parent.pid))) == 1001
        finally:
            os.killpg(parent.pid, signal.SIGKILL)
