name: APK

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  apk:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    env:
      # Android installs an update over the store only if the same key signed it, so there is no fallback key.
      P4A_RELEASE_KEYSTORE: /tmp/mdoc-release.jks
      P4A_RELEASE_KEYALIAS: mdoc
    steps:
      - uses: actions/checkout@v4
      - name: Unpack the signing key
        env:
          KEYSTORE: ${{ secrets.ANDROID_KEYSTORE_BASE64 }}
        run: |
          test -n "$KEYSTORE" || { echo "Add the secrets that docs/reference/android.md names."; exit 1; }
          base64 --decode <<< "$KEYSTORE" > "$P4A_RELEASE_KEYSTORE"
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
      - name: Install the build tools
        run: |
          sudo apt-get update
          sudo apt-get install -y autoconf automake autopoint cmake gettext libffi-dev libltdl-dev libssl-dev \
            binutils libtool pkg-config zip zlib1g-dev
          sed -i '/^android.archs/a android.accept_sdk_license = True' app/buildozer.spec
      - name: Build and sign
        env:
          P4A_RELEASE_KEYSTORE_PASSWD: ${{ secrets.ANDROID_KEYSTORE_PASSWORD }}
          P4A_RELEASE_KEYALIAS_PASSWD: ${{ secrets.ANDROID_KEYSTORE_PASSWORD }}
        run: make apk
      - uses: actions/upload-artifact@v4
        with:
          name: mdoc-apk
          path: dist/*-release.apk
          if-no-files-found: error
      - name: Check that every library is for ARM and has its symbols
        run: |
          ndk=$(echo ~/.buildozer/android/platform/android-ndk-*/toolchains/llvm/prebuilt/linux-x86_64)
          python app/android/check_apk.py dist/*-release.apk "$ndk/sysroot/usr/lib/aarch64-linux-android/26"

  launch:
    needs: apk
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: mdoc-apk
          path: dist
      - name: Let the emulator use KVM
        run: sudo chmod a+rw /dev/kvm
      # Google's x86-64 images translate ARM code, so this is the very APK that a phone gets.
      - uses: reactivecircus/android-emulator-runner@v2
        with:
          api-level: 34
          target: google_apis
          arch: x86_64
          ram-size: 4096M
          disk-size: 6G
          script: app/android/launch.sh dist/*-release.apk
