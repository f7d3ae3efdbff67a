SYSTEM_PACKAGES += $(if $(shell command -v javac),,default-jdk-headless) \
	libegl-mesa0 libegl1 libgl1 libgl1-mesa-dri libmtdev1 poppler-utils \
	xauth xclip xdotool xvfb
TEST_NEEDS += .venv-phone/ready

.PHONY: apk

# The spec's requirements, as pip names them: a desktop twin of the phone, with no other package in it.
PHONE_PACKAGES = $(filter-out python3 android sqlite3 pyjnius%,$(shell \
	sed -n '/^requirements/,/^$$/p' app/buildozer.spec | sed '1d; s/,/ /g; s/opencv==[0-9.]*/&.*/; s/opencv/&-python-headless/'))

.venv-phone/ready: app/buildozer.spec | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	set -f; $(BIN)/uv pip install --quiet --compile-bytecode --no-deps --python $(@D)/bin/python $(PHONE_PACKAGES)
	touch $@

.venv-apk/ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet buildozer==1.6.0 cython==0.29.37 setuptools
	touch $@

# Release v2026.05.09, less two steps that fetch whatever is newest: a resolver that adds wheels which the
# next step refuses (the spec lists every package anyway), and an upgrade of pip that breaks a second build.
P4A_COMMIT = 58d21141f17c889bf8585f5665921d72028f8831
build/python-for-android/ready:
	rm -rf $(@D)
	git clone --quiet https://github.com/kivy/python-for-android.git $(@D)
	git -C $(@D) checkout --quiet $(P4A_COMMIT)
	sed -i '/modules = process_python_modules(/d; s/ && pip install -U pip//' $(@D)/pythonforandroid/build.py
	touch $@

# Signed if the four P4A_RELEASE_ variables are set: see docs/android.md.
apk: .venv-apk/ready build/python-for-android/ready
	$(PYTHON) app/android/stage.py build/phone
	. .venv-apk/bin/activate && cd app && buildozer android $(if $(P4A_RELEASE_KEYSTORE),release,debug)
