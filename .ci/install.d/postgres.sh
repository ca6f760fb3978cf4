# PostgreSQL with PostGIS, which the tests start for themselves. Sourced by .ci/run.
if ! compgen -G '/usr/share/postgresql/*/extension/postgis.control' >/dev/null; then
    # Without this, Debian makes a cluster of its own and starts it.
    mkdir -p /etc/postgresql-common/createcluster.d
    echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.d/wakeline.conf
    apt_install postgresql postgresql-postgis
    rm /etc/postgresql-common/createcluster.d/wakeline.conf
fi
