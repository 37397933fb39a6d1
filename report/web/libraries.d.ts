// The libraries that configure has found. Either may be undefined.
declare const jQuery: any;
declare const Chart: any;
