#!/bin/sh
# pick.sh NAME: in a Debian system that has NAME installed, packs it with its files from here as /picked.tar.
set -eu

# Copies files and trees with the libraries that they load.
pick() {
    cp --archive --parents "$@" /picked
    find "$@" -type f \( -executable -o -name '*.so*' \) -exec ldd {} + 2>/dev/null |
        grep -oE '\s/lib[^ ]*' | sort -u | xargs -r cp --dereference --parents --target-directory /picked
}

mkdir /picked
[ ! -d "/images/$1" ] || cp -r "/images/$1" /picked/app
pick /etc/passwd /etc/group /usr/bin/sh /usr/bin/dash /usr/bin/env
case $1 in
gunicorn)
    pick /usr/bin/gunicorn /usr/bin/python3* /usr/lib/python3*
    ;;
java)
    javac /picked/app/Server.java
    jlink --add-modules java.base --strip-debug --generate-cds-archive --output /opt/java
    ln -sf /opt/java/bin/java /usr/bin/java
    pick /opt/java /usr/bin/java
    ;;
nginx)
    pick /usr/sbin/nginx /var/lib/nginx /var/log/nginx
    ;;
node)
    pick /usr/bin/node /usr/bin/npm /usr/share/nodejs /usr/share/node_modules /etc/ssl/openssl.cnf
    ;;
systemd)
    pick /usr/lib/systemd/systemd /usr/lib/systemd/systemd-executor /usr/lib/x86_64-linux-gnu/systemd /usr/lib/os-release
    ;;
esac
tar -C /picked -cf /picked.tar .
