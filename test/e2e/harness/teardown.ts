export default () => globalThis.stopSharedPlane();
