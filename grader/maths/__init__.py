"""The mathematics: models, their derivation, descent, and the mistakes that change them."""
