"""How the drawer finder was trained. No command imports this."""
