command: python3 $program/score.py $input $output
description: Scores predictions for the Butterfly Hybrid Detection challenge.
