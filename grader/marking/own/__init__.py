"""What marking an instructor's own exercise needs beyond a built-in one."""
