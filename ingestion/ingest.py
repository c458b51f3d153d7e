"""Codabench's entry point: ingest.py INPUT_DIR OUTPUT_DIR PROGRAM_DIR SUBMISSION_DIR [--install]"""

from hybridwing_ingest.program import main

if __name__ == "__main__":
    main()
