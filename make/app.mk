SYSTEM_PACKAGES += $(if $(shell command -v javac),,default-jdk-headless) \
	binutils git libegl-mesa0 libegl1 libgl1 libgl1-mesa-dri libmtdev1 poppler-utils \
	xauth xclip xdotool xvfb
TEST_NEEDS += .venv-phone/ready .venv-twin/ready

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

# One release of python-for-android, by its number and by its commit. The patch says what it changes, and why.
P4A_VERSION = 2026.5.9
P4A_COMMIT = 58d21141f17c889bf8585f5665921d72028f8831
P4A_PATCH = app/android/python-for-android.patch
PHONE_PYTHON = 3.14

# buildozer needs the whole repository.
build/python-for-android/ready: $(P4A_PATCH)
	rm -rf $(@D)
	git clone --quiet https://github.com/kivy/python-for-android.git $(@D)
	git -C $(@D) checkout --quiet $(P4A_COMMIT)
	git -C $(@D) apply $(abspath $(P4A_PATCH))
	touch $@

# The tests need only its Python package.
build/p4a-package/ready: $(P4A_PATCH) | $(BIN)/uv
	rm -rf $(@D)
	$(BIN)/uv pip install --quiet --link-mode copy --python $(BIN)/python --target $(@D) python-for-android==$(P4A_VERSION)
	git -C $(@D) init --quiet
	git -C $(@D) apply $(abspath $(P4A_PATCH))
	touch $@

# .venv-phone has the spec's exact versions. This twin has the phone's Python, where micromamba or uv can get it.
.venv-twin/ready: app/buildozer.spec app/android/twin.py build/p4a-package/ready
	-test -d build/phone-python || ! command -v micromamba >/dev/null || \
		micromamba create --quiet --yes --prefix $(abspath build/phone-python) --channel conda-forge python=$(PHONE_PYTHON)
	PATH="$$PATH:$(abspath build/phone-python/bin)" $(BIN)/uv venv --quiet --clear --python $(PHONE_PYTHON) $(@D) || \
		$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	PYTHONPATH=build/p4a-package $(BIN)/python app/android/twin.py $(@D)
	touch $@

# Signed if the four P4A_RELEASE_ variables are set: see docs/reference/android.md. Gradle gets room to pack the large model.
apk: .venv/plain .venv-apk/ready build/python-for-android/ready
	weights=$$($(BIN)/mdoc model fetch) && $(BIN)/python app/android/stage.py build/phone "$$weights"
	. .venv-apk/bin/activate && cd app && \
		GRADLE_OPTS=-Dorg.gradle.jvmargs=-Xmx3g buildozer android $(if $(P4A_RELEASE_KEYSTORE),release,debug)
