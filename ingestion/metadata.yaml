command: python3 $ingestion_program/ingest.py $input $output $ingestion_program $submission_program --install
description: Runs a submission over the photos of the Butterfly Hybrid Detection challenge.
