# `make apk` stages the sources in build/phone, and builds from this folder. docs/reference/android.md explains it.

[app]
title = mDOC
package.domain = org.mdoc
package.name = app
version.regex = __version__ = "(.*)"
version.filename = ../core/mdoc/__init__.py

source.dir = ../build/phone
source.include_exts = py,mdoc,gz,zip,png,mo
icon.filename = mdoc_app/icon.png
presplash.filename = mdoc_app/icon.png
android.presplash_color = #0C0F15
orientation = portrait

# A package with a recipe is at the recipe's own version. The tests' twins of the phone are built from this list.
# libwebp is left out: its recipe is at 1.1.0, which is years behind on security fixes.
requirements =
    python3,android,sqlite3,pyjnius==1.7.0,
    kivy==2.3.1,filetype==1.2.0,
    numpy==v2.3.0,opencv==4.12.0,Pillow==11.3.0,
    cryptography==46.0.3,cffi==2.0.0,
    pydantic==2.12.3,pydantic-core==2.41.4,annotated-types==0.7.0,typing-extensions==4.15.0,typing-inspection==0.4.2,
    httpx==0.28.1,httpcore==1.0.9,h11==0.16.0,idna==3.11,certifi,
    fpdf2==2.9.1,fonttools==4.69.1,font-roboto==0.0.1,fonticon-materialdesignicons7==7.2.96,
    babel==2.19.0,
    openpyxl==3.1.5,et-xmlfile==2.0.0,
    platformdirs==4.16.0

# make/app.mk pins, fetches and patches it.
p4a.source_dir = ../build/python-for-android
p4a.hook = android/hook.py

# Too old for Google Play, so the APK is sideloaded: see docs/reference/android.md.
android.api = 34
android.minapi = 26
android.ndk_api = 26
android.ndk = 28c
android.archs = arm64-v8a
android.release_artifact = apk

android.permissions = android.permission.CAMERA, android.permission.INTERNET
android.allow_backup = False
android.entrypoint = org.mdoc.MainActivity
android.add_src = android/java
android.res_xml = android/res/shared_files.xml
android.enable_androidx = True
android.gradle_dependencies = androidx.core:core:1.13.1, com.github.mik3y:usb-serial-for-android:3.9.0
android.add_gradle_repositories = maven { url 'https://jitpack.io' }

[buildozer]
log_level = 2
build_dir = ../.buildozer
bin_dir = ../dist
