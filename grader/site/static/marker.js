// The worker that marks. No learner code runs in it.

import { startPython } from "./interpreter.js";

let course;

onmessage = async ({ data }) => {
  try {
    course ??= (await startPython(true)).python.runPython("from grader.site.course import Course; Course()");
    postMessage(await course.callPromising(data));
  } catch (error) {
    console.error(error);
    postMessage({ broke: error.message.trim().split("\n").at(-1) });
  }
};
