"""How the drawer finder was taught. No command imports this."""
