// The fake driver can say which URL it is at, but has no command to go to one. Real drivers have.
import { createRequire } from "node:module";

const { FakeDriver } = createRequire(`${process.env.APPIUM_HOME}/`)("@appium/fake-driver");

/** @param {string} url */
FakeDriver.prototype.setUrl = function (url) {
  return this.bidiNavigate("", url);
};
