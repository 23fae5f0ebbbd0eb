# shellcheck shell=bash
# A second checkout and a second cargo home, which keep their builds from one run to the next.

# Makes $CHECKOUT a repository whose one commit has the tracked files as they are now, and the date
# of the last commit. Sets CARGO_HOME.
second_checkout() {
  local snapshot date commit home=${CARGO_HOME:-$HOME/.cargo}
  CHECKOUT="$CACHE/another place/mctiny-2"
  snapshot=$SCRATCH/snapshot
  date="@$(git log -1 --format=%ct) +0000"
  mkdir -p "$CHECKOUT" "$snapshot"
  git ls-files -z | tar -c --null -T - | tar -x -C "$snapshot"
  [[ -d $CHECKOUT/.git ]] || git init --quiet --initial-branch=main "$CHECKOUT"
  commit=$(
    export GIT_DIR=$CHECKOUT/.git GIT_WORK_TREE=$snapshot GIT_INDEX_FILE=$SCRATCH/index
    cd "$snapshot" && git add --all --force && GIT_AUTHOR_DATE=$date GIT_COMMITTER_DATE=$date \
      git -c user.name=mctiny -c user.email= commit-tree -m Snapshot "$(git write-tree)"
  )
  git -C "$CHECKOUT" reset --quiet --hard "$commit"

  # The downloads are copied, and unpacked anew.
  export CARGO_HOME=$CACHE/cargo-home
  mkdir -p "$CARGO_HOME/registry"
  cp -au "$home"/registry/{cache,index} "$CARGO_HOME/registry"
  [[ ! -e $home/config.toml ]] || cp "$home/config.toml" "$CARGO_HOME"
  unset CARGO_TARGET_DIR
}
