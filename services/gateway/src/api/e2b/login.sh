# shellcheck shell=bash disable=SC1090,SC1091 # The profiles are the sandbox's.
# What `bash -l` does before its command, except that /etc/profile may only add to PATH. Debian's and Alpine's replace it.
unset KILNBOX_LOGIN
__given=$PATH __added=
if [[ -r /etc/profile ]]; then . /etc/profile; fi
__rest=$PATH:
while [[ $__rest ]]; do
  __each=${__rest%%:*} __rest=${__rest#*:}
  [[ :$__given: == *":$__each:"* || $__each =~ ^(/usr(/local)?)?/(s?bin|games)$ ]] || __added+=$__each:
done
PATH=$__added$__given
for __each in ~/.bash_profile ~/.bash_login ~/.profile; do
  if [[ -r $__each ]]; then
    . "$__each"
    break
  fi
done
unset __given __added __rest __each
