"""The engines behind `thinking.store.Store`. Only `app.py` imports them."""
