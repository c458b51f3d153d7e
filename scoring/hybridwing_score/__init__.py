"""The leaderboard's metrics, their intervals and the results page."""
