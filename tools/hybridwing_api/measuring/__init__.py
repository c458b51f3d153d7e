"""`measure`: wing patterns as data."""
