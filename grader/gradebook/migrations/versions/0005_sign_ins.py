"""Sign-ins, which were only in browsers' cookies."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("token", sa.Text, nullable=False, index=True),
        sa.Column("ends_at", sa.DateTime, nullable=False, index=True),
    )
