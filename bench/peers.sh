# shellcheck shell=bash
# Installs the pinned peers once, outside the clone, for bench/run and scripts/interop.

pins=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
peers=${XDG_CACHE_HOME:-$HOME/.cache}/skep-bench
venv=$peers/venv
CACHE=${SKEP_INTEROP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/skep}

# install_requirements FILE. A copy of the file in the environment records that it was installed in full.
install_requirements() {
    cmp -s "$1" "$venv/${1##*/}" && return
    if [[ ! -x $venv/bin/pip ]]; then
        python3 -c 'import sys; sys.exit("the peers need Python 3.11 or later" if sys.version_info < (3, 11) else 0)' &&
            python3 -m venv "$venv" || return
    fi
    echo "installing $1 into $venv" >&2
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$1" >&2 && cp "$1" "$venv"
}

# fetch_jar GROUP NAME VERSION [CLASSIFIER]. Prints the library's path.
fetch_jar() {
    local jar=$peers/$2-$3${4:+-$4}.jar
    [[ -f $jar ]] ||
        (cd "$peers" && mvn --quiet --batch-mode dependency:copy -Dartifact="$1:$2:$3:jar${4:+:$4}" -DoutputDirectory=. >&2) ||
        return
    echo "$jar"
}

# install_jar GROUP NAME VERSION. Adds the library to $SPARK_JARS, which is a class path.
install_jar() {
    SPARK_JARS=${SPARK_JARS:+$SPARK_JARS:}$(fetch_jar "$@") && export SPARK_JARS
}

# install_package FOLDER PACKAGE. An install that was cut short has no marker, and starts again.
install_package() {
    local prefix=$CACHE/$1 package=$2 installer
    [[ -e $prefix/.installed ]] && return
    if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "installing $package needs micromamba, mamba or conda, and none was found." >&2
        return 1
    fi
    echo "installing $package into $prefix" >&2
    rm -rf "$prefix"
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package" >&2 &&
        touch "$prefix/.installed"
}

install_java_8() {
    install_package java-8 openjdk=8 && export JAVA_8_HOME=$CACHE/java-8
}

# install_libraries POM FOLDER
install_libraries() {
    mvn --quiet --batch-mode --file "$1" dependency:copy-dependencies -DoutputDirectory="$2" >&2
}

install_spark() {
    install_requirements "$pins/requirements-spark.txt" &&
        install_jar org.apache.spark spark-avro_2.12 "$(sed -n 's/^pyspark==//p' "$pins/requirements-spark.txt")"
}
