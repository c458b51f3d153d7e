"""Codabench's entry point: score.py INPUT_DIR OUTPUT_DIR"""

from hybridwing_score.program import main

if __name__ == "__main__":
    main()
