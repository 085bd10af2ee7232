#!/bin/sh
# Installs this folder as a systemd service, and starts it. Run it again after a change of the settings, or an upgrade:
#   sudo env "PATH=$PATH" sh install.sh
# With DESTDIR, the files go below that folder.
set -eu
cd "$(dirname "$0")"

if [ -e assay-controller.service ]; then
  unit=assay-controller user=assay programs="node assay git uv bwrap"
else
  unit=assay-publisher user=assay-publisher programs="node assay"
fi
settings="${DESTDIR:-}/etc/$user"
units="${DESTDIR:-}/etc/systemd/system"

id "$user" >/dev/null 2>&1 || useradd --system --home-dir "/var/lib/$user" --shell /usr/sbin/nologin "$user"

path=""
for program in $programs; do
  found=$(command -v "$program") || { echo "$program is not on PATH." >&2; exit 1; }
  path="$path$(dirname "$found"):"
done
path="$path/usr/local/bin:/usr/bin:/bin"
for program in $programs; do
  runuser -u "$user" -- env "PATH=$path" "$program" --version >/dev/null ||
    { echo "The user $user cannot run $(command -v "$program"). Install it outside any home folder." >&2; exit 1; }
done

mkdir -p "$settings" "$units/$unit.service.d"
chmod 700 "$settings"
# The script may be run from the installed folder itself.
[ "$(pwd -P)" = "$(cd "$settings" && pwd -P)" ] || cp -R . "$settings"
chown -R "$user" "$settings"
cp "$unit.service" "$units"
printf '[Service]\nEnvironment="PATH=%s"\n' "$path" >"$units/$unit.service.d/path.conf"

systemctl daemon-reload
systemctl enable "$unit"
systemctl restart "$unit"
echo "$unit runs. Its log: journalctl --unit $unit"
